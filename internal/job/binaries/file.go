// Package binaries reads executables and shared libraries for what was built into them.
package binaries

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// File is an open ELF, Mach-O or PE file.
type File struct {
	raw  *os.File
	size int64
	// elf is nil for the other formats, of which only names and text are read.
	elf *elf.File
	// defined maps a symbol to its address. Weak imports are in neither map: they ask for nothing.
	defined  map[string]uint64
	imported map[string]bool
	needed   []string
	threaded bool
}

// Open reads the symbols of a binary. Anything else is an error that names the path.
func Open(path string) (*File, error) {
	f, err := openRaw(path)
	if err != nil {
		return nil, err
	}
	if err := f.load(); err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func openRaw(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	raw, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &File{raw: raw, size: info.Size(), defined: map[string]uint64{}, imported: map[string]bool{}}, nil
}

// Close releases the file.
func (f *File) Close() { _ = f.raw.Close() }

func (f *File) load() (err error) {
	// The debug packages are documented to panic on some damaged files.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged binary: %v", cause)
		}
	}()
	var magic [4]byte
	_, _ = f.raw.ReadAt(magic[:], 0)
	switch head := string(magic[:]); {
	case head == elf.ELFMAG:
		err = f.loadELF()
	case head == "\xcf\xfa\xed\xfe", head == "\xce\xfa\xed\xfe", head == "\xca\xfe\xba\xbe":
		err = f.loadMachO()
	case strings.HasPrefix(head, "MZ"):
		err = f.loadPE()
	default:
		return errors.New("not an ELF, Mach-O or PE binary")
	}
	if err != nil {
		return fmt.Errorf("damaged binary: %w", err)
	}
	return nil
}

var errCutShort = errors.New("the file is cut short")

func (f *File) loadELF() (err error) {
	if f.elf, err = elf.NewFile(f.raw); err != nil {
		return err
	}
	for _, segment := range f.elf.Progs {
		if segment.Filesz > 0 && segment.Off+segment.Filesz > uint64(f.size) {
			return errCutShort
		}
	}
	for _, read := range []func() ([]elf.Symbol, error){f.elf.DynamicSymbols, f.elf.Symbols} {
		symbols, err := read()
		if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
			return err
		}
		for _, symbol := range symbols {
			name, _, _ := strings.Cut(symbol.Name, "@")
			f.addSymbol(name, symbol.Value, symbol.Section != elf.SHN_UNDEF, elf.ST_BIND(symbol.Info) == elf.STB_WEAK)
		}
	}
	f.needed, err = f.elf.ImportedLibraries()
	return err
}

func (f *File) loadMachO() error {
	var images []*macho.File
	if fat, err := macho.NewFatFile(f.raw); err == nil {
		for _, arch := range fat.Arches {
			if int64(arch.Offset)+int64(arch.Size) > f.size {
				return errCutShort
			}
			images = append(images, arch.File)
		}
	} else {
		image, err := macho.NewFile(f.raw)
		if err != nil {
			return err
		}
		images = append(images, image)
	}
	const weakReference = 0x40
	for _, image := range images {
		libraries, _ := image.ImportedLibraries() // never fails
		f.needed = append(f.needed, libraries...)
		if image.Symtab == nil {
			continue
		}
		for _, symbol := range image.Symtab.Syms {
			f.addSymbol(strings.TrimPrefix(symbol.Name, "_"), symbol.Value, symbol.Sect != 0, symbol.Desc&weakReference != 0)
		}
	}
	return nil
}

func (f *File) loadPE() error {
	image, err := pe.NewFile(f.raw)
	if err != nil {
		return err
	}
	for _, section := range image.Sections {
		if int64(section.Offset)+int64(section.Size) > f.size {
			return errCutShort
		}
	}
	for _, symbol := range image.Symbols {
		f.addSymbol(symbol.Name, uint64(symbol.Value), symbol.SectionNumber > 0, false)
	}
	imports, err := image.ImportedSymbols()
	for _, entry := range imports {
		name, library, _ := strings.Cut(entry, ":")
		f.imported[name] = true
		f.needed = append(f.needed, library)
	}
	return err
}

// addSymbol keeps only the sanitizers' names, out of what may be millions.
func (f *File) addSymbol(name string, address uint64, defined, weak bool) {
	f.threaded = f.threaded || (defined || !weak) && startsThread(name)
	switch {
	case !strings.Contains(name, "san"):
	case defined:
		f.defined[name] = address
	case !weak:
		f.imported[name] = true
	}
}

// IsGo reports whether the Go toolchain built the file.
func (f *File) IsGo() bool {
	_, err := buildinfo.Read(f.raw)
	return err == nil
}

// constants returns the part of the file that holds its string literals.
func (f *File) constants() io.Reader {
	if f.elf != nil {
		if section := f.elf.Section(".rodata"); section != nil && section.Type == elf.SHT_PROGBITS {
			return section.Open()
		}
	}
	return f.whole()
}

func (f *File) whole() io.Reader { return io.NewSectionReader(f.raw, 0, f.size) }

// search reports which of the texts occur in r.
func search(r io.Reader, texts ...string) (map[string]bool, error) {
	overlap := len(slices.MaxFunc(texts, func(a, b string) int { return len(a) - len(b) }))
	found := map[string]bool{}
	buffer := make([]byte, 1<<18)
	for kept := 0; ; kept = copy(buffer, buffer[len(buffer)-overlap:]) {
		n, err := io.ReadFull(r, buffer[kept:])
		for _, text := range texts {
			if !found[text] && bytes.Contains(buffer[:kept+n], []byte(text)) {
				found[text] = true
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return found, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
