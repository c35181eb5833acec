package binaries

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

// tinyELF has a constructor that calls __tsan_init, and a function that returns a literal.
func tinyELF() []byte {
	const code, sections = 0x78, 0x200
	var file bytes.Buffer
	put := func(at int, values ...any) {
		file.Write(make([]byte, at-file.Len()))
		for _, value := range values {
			_ = binary.Write(&file, binary.LittleEndian, value)
		}
	}
	put(0, elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: 3, Machine: uint16(elf.EM_X86_64), Version: 1,
		Phoff: 64, Shoff: sections, Ehsize: 64, Phentsize: 56, Phnum: 1, Shentsize: 64, Shnum: 5, Shstrndx: 1,
	}, elf.Prog64{Type: uint32(elf.PT_LOAD), Filesz: sections, Memsz: sections})
	// call +0; ret; lea 1(%rip), %rax; ret
	put(code, []byte("\xe8\x00\x00\x00\x00\xc3\x48\x8d\x05\x01\x00\x00\x00\xc3report_bugs=0\x00"))
	put(0x100, []byte("\x00__tsan_init\x00__tsan_default_options\x00.init_array\x00"))
	put(0x140, uint64(code), elf.Sym64{}, elf.Sym64{Name: 1, Shndx: 3, Value: code + 5}, elf.Sym64{Name: 13, Shndx: 3, Value: code + 6})
	put(sections, elf.Section64{}, elf.Section64{Type: uint32(elf.SHT_STRTAB), Off: 0x100, Size: 48},
		elf.Section64{Type: uint32(elf.SHT_SYMTAB), Off: 0x148, Size: 72, Link: 1},
		elf.Section64{Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC), Addr: code, Off: code, Size: 0x40},
		elf.Section64{Name: 36, Type: uint32(elf.SHT_INIT_ARRAY), Addr: 0x140, Off: 0x140, Size: 8})
	return file.Bytes()
}

func FuzzWhatIsInstrumentedFailsTheReleaseGate(f *testing.F) {
	path, whole := filepath.Join(f.TempDir(), "binary"), tinyELF()
	machO := append([]byte("\xcf\xfa\xed\xfe\x07\x00\x00\x01\x03\x00\x00\x00\x02"), make([]byte, 19)...)
	pe := slices.Concat([]byte("MZ"), make([]byte, 58), []byte("\x40\x00\x00\x00PE\x00\x00\x64\x86"), make([]byte, 60))
	fuzzing.Run(f, [][]byte{whole, machO, pe}, func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		names, gateErr := Sanitizers(path)
		file, err := Open(path)
		if err != nil {
			if gateErr == nil || bytes.Equal(data, whole) {
				t.Errorf("%v, and the gate says %v", err, gateErr)
			}
			return
		}
		defer file.Close()
		tsan := file.TSan()
		if tsan.Instrumented && !tsan.Runtime || tsan.Runtime && gateErr == nil && len(names) == 0 {
			t.Errorf("%+v, and the gate finds %q", tsan, names)
		}
		options, known := file.ConstantText("__tsan_default_options")
		if !bytes.Contains(data, []byte(options)) || bytes.Equal(data, whole) && (!tsan.Instrumented || !known || options != "report_bugs=0") {
			t.Errorf("%+v with the options %q", tsan, options)
		}
	})
}
