package binaries

import (
	"bytes"
	"debug/elf"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// Call is an instruction that calls a function by name.
type Call struct {
	// End is its return address. Length is 5 for a direct call, and 6 for one through the global offset table.
	End    uint64
	Length int
	// Callee is a symbol, and Target its address if it is in the same file.
	Callee string
	Target uint64
	// Source starts at the call's own line, and goes on to each call that was inlined on the way there.
	Source []Source
}

type callReader struct {
	image
	// functions and slots name addresses. A stub is added to the slots once it has been read.
	functions, slots map[uint64]string
	// addresses finds a function that a library calls through a slot, though it is its own.
	addresses map[string]uint64
}

func (f *File) newCallReader() callReader {
	r := callReader{image: image{file: f.elf}, functions: map[uint64]string{}, slots: f.slots(), addresses: map[string]uint64{}}
	symbols, _ := f.elf.Symbols()
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Section != elf.SHN_UNDEF {
			// A runtime that is built in has several names for each function of the C library that it stands in front of.
			name := symbol.Name
			if _, plain, found := strings.Cut(name, "__interceptor_"); found {
				name = strings.TrimPrefix(plain, "trampoline_")
			}
			r.functions[symbol.Value], r.addresses[name] = name, symbol.Value
		}
	}
	return r
}

// calls decodes the code from one row of the line table to the next. Each row starts at an instruction,
// so one that the decoder does not know costs only the rest of its row.
func (r callReader) calls(code []byte, pc uint64) []Call {
	var found []Call
	for len(code) > 0 {
		if bytes.HasPrefix(code, []byte(endbr64)) {
			code, pc = code[len(endbr64):], pc+uint64(len(endbr64))
			continue
		}
		inst, err := x86asm.Decode(code, 64)
		if err != nil || inst.Len == 0 {
			break
		}
		call := Call{End: pc + uint64(inst.Len), Length: inst.Len}
		if inst.Op == x86asm.CALL {
			// The linker pads a call through a slot with a prefix, when it makes that direct.
			switch target := reached(inst.Args[0], call.End); {
			case inst.Opcode>>24 == 0xe8 && inst.PCRel == 4:
				call.Length, call.Callee, call.Target = 5, r.name(target), target
			case bytes.HasPrefix(code, []byte("\xff\x15")):
				call.Callee = r.slots[target]
			}
		}
		if call.Callee != "" {
			if r.functions[call.Target] == "" {
				call.Target = r.addresses[call.Callee]
			}
			found = append(found, call)
		}
		code, pc = code[inst.Len:], call.End
	}
	return found
}

// name is empty for an address at which neither a function nor a stub starts.
func (r callReader) name(address uint64) string {
	if name := r.functions[address]; name != "" {
		return name
	}
	if _, known := r.slots[address]; !known {
		r.slots[address] = r.slots[r.slotOf(address)]
	}
	return r.slots[address]
}
