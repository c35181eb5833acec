package binaries

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// hookFinder returns a test for a function that calls none of ThreadSanitizer's hooks, though it
// makes a call or touches memory that threads can share. Only x86-64 code is read: elsewhere every
// function is taken to be such.
func (f *File) hookFinder() func(elf.Symbol) bool {
	if !f.decodable() || f.elf.Machine != elf.EM_X86_64 {
		return func(elf.Symbol) bool { return true }
	}
	code := hookReader{image: image{file: f.elf}, hooks: map[uint64]bool{}}
	for name, address := range f.defined {
		code.hooks[address] = code.hooks[address] || strings.HasPrefix(name, "__tsan_")
	}
	for slot, name := range f.slots() {
		code.hooks[slot] = strings.HasPrefix(name, "__tsan_")
	}
	return code.lacksHooks
}

// slots names the symbols whose addresses the loader fills in, by where it puts them.
func (f *File) slots() map[uint64]string {
	slots := map[uint64]string{}
	symbols, _ := f.elf.DynamicSymbols()
	for _, name := range []string{".rela.plt", ".rela.dyn"} {
		var data []byte
		if section := f.elf.Section(name); section != nil {
			data, _ = section.Data()
		}
		for ; len(data) >= relocationSize; data = data[relocationSize:] {
			if index := int(elf.R_SYM64(binary.LittleEndian.Uint64(data[8:]))); index > 0 && index <= len(symbols) {
				slots[binary.LittleEndian.Uint64(data)] = symbols[index-1].Name
			}
		}
	}
	return slots
}

type hookReader struct {
	image
	// hooks says of an address whether it is a hook, a stub for one, or a slot that points to one.
	hooks map[uint64]bool
}

func (r hookReader) lacksHooks(function elf.Symbol) bool {
	const longestFunction = 1 << 20
	code := r.read(function.Value, int(min(function.Size, longestFunction)))
	code = bytes.TrimPrefix(code, []byte(endbr64))
	needs, framed := false, false
	for pc := function.Value + min(function.Size, longestFunction) - uint64(len(code)); len(code) > 0; {
		inst, err := x86asm.Decode(code, 64)
		if err != nil || inst.Len == 0 {
			// Vector instructions are unknown to the decoder, and an instrumented function has called a hook before any.
			return true
		}
		code, pc = code[inst.Len:], pc+uint64(inst.Len)
		switch inst.Op {
		case x86asm.CALL, x86asm.JMP:
			target := reached(inst.Args[0], pc)
			if inst.Op == x86asm.JMP && target-function.Value < function.Size {
				continue
			}
			if r.isHook(target) {
				return false
			}
			needs = true
		case x86asm.LEA, x86asm.NOP:
		default:
			framed = framed || inst.Op == x86asm.MOV && inst.Args[0] == x86asm.RBP && inst.Args[1] == x86asm.RSP
			for _, arg := range inst.Args {
				if memory, ok := arg.(x86asm.Mem); ok && memory.Segment != x86asm.FS {
					local := memory.Base == x86asm.RSP || framed && memory.Base == x86asm.RBP
					needs = needs || !local && (memory.Base != x86asm.RIP || !r.isConstant(reached(memory, pc)))
				}
			}
		}
	}
	return needs
}

// reached returns the address that an operand names relative to the next instruction, or else zero.
func reached(arg x86asm.Arg, next uint64) uint64 {
	if offset, ok := arg.(x86asm.Rel); ok {
		return next + uint64(offset)
	}
	if memory, ok := arg.(x86asm.Mem); ok && memory.Base == x86asm.RIP {
		return next + uint64(int32(memory.Disp))
	}
	return 0
}

func (r hookReader) isHook(target uint64) bool {
	hook, known := r.hooks[target]
	if !known && target != 0 {
		slot := r.slotOf(target)
		hook = slot != 0 && r.hooks[slot]
		r.hooks[target] = hook
	}
	return hook
}

// slotOf returns the slot that a stub jumps through at its end, whatever its linker puts first, or else zero.
func (m image) slotOf(address uint64) uint64 {
	const longestStub = 16
	stub := m.read(address, longestStub)
	if at := bytes.Index(stub, []byte("\xff\x25")); at >= 0 && at+6 <= len(stub) {
		return address + uint64(at) + 6 + uint64(int32(binary.LittleEndian.Uint32(stub[at+2:])))
	}
	return 0
}
