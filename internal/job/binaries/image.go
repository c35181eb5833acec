package binaries

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// decodable reports whether the file's machine code can be followed.
func (f *File) decodable() bool {
	return f.elf != nil && f.elf.Class == elf.ELFCLASS64 && f.elf.Data == elf.ELFDATA2LSB &&
		(f.elf.Machine == elf.EM_X86_64 || f.elf.Machine == elf.EM_AARCH64)
}

// image is an ELF file as it lies in memory when loaded at address zero.
type image struct {
	file *elf.File
	// relocated holds the pointers that the loader fills in, by their own address.
	relocated map[uint64]uint64
}

const relocationSize = 24

func newImage(file *elf.File) image {
	m := image{file: file, relocated: map[uint64]uint64{}}
	section := file.Section(".rela.dyn")
	if section == nil {
		return m
	}
	data, _ := section.Data()
	symbols, _ := file.DynamicSymbols()
	for ; len(data) >= relocationSize; data = data[relocationSize:] {
		value := binary.LittleEndian.Uint64(data[16:])
		if index := int(elf.R_SYM64(binary.LittleEndian.Uint64(data[8:]))); index > 0 && index <= len(symbols) {
			value += symbols[index-1].Value
		}
		m.relocated[binary.LittleEndian.Uint64(data)] = value
	}
	return m
}

// read returns up to size bytes at an address, and none if the file does not cover it.
func (m image) read(address uint64, size int) []byte {
	for _, segment := range m.file.Progs {
		if segment.Type == elf.PT_LOAD && address >= segment.Vaddr && address-segment.Vaddr < segment.Filesz {
			data := make([]byte, size)
			n, _ := segment.ReadAt(data, int64(address-segment.Vaddr))
			return data[:n]
		}
	}
	return nil
}

func (m image) pointer(address uint64) uint64 {
	if value, ok := m.relocated[address]; ok {
		return value
	}
	if data := m.read(address, 8); len(data) == 8 {
		return binary.LittleEndian.Uint64(data)
	}
	return 0
}

// pointers returns the entries of a section such as .init_array that point into the file.
func (m image) pointers(name string) []uint64 {
	section := m.file.Section(name)
	if section == nil {
		return nil
	}
	const mostEntries = 1 << 20
	var values []uint64
	for i := range min(section.Size/8, mostEntries) {
		if value := m.pointer(section.Addr + 8*i); value != 0 {
			values = append(values, value)
		}
	}
	return values
}

// firstCall returns where a function goes first, if nothing but a prologue comes before.
func (m image) firstCall(function uint64) (uint64, bool) {
	for _, step := range m.decode(function) {
		if step.effect == calls {
			return step.address, true
		}
	}
	return 0, false
}

// returnedText returns the one literal that a function with no branches returns.
func (m image) returnedText(function uint64) (string, bool) {
	var result uint64
	for _, step := range m.decode(function) {
		switch step.effect {
		case setsResult:
			result = step.address
		case returns:
			const longest = 1 << 20
			text, _, ended := bytes.Cut(m.read(result, longest), []byte{0})
			return string(text), ended && m.isConstant(result)
		}
	}
	return "", false
}

func (m image) isConstant(address uint64) bool {
	for _, section := range m.file.Sections {
		if section.Flags&elf.SHF_ALLOC != 0 && address >= section.Addr && address-section.Addr < section.Size {
			return section.Flags&elf.SHF_WRITE == 0
		}
	}
	return false
}
