package binaries

import (
	"debug/elf"
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

type effect int

const (
	calls effect = iota
	setsResult
	returns
)

// step is an instruction that matters to the short, straight functions read here.
type step struct {
	effect  effect
	address uint64
}

// decode follows a function to its first return, jump or conditional branch.
func (m image) decode(function uint64) []step {
	const longestFunction = 128
	code := m.read(function, longestFunction)
	if m.file.Machine == elf.EM_AARCH64 {
		return decodeARM64(code, function)
	}
	return m.decodeAMD64(code, function)
}

const endbr64 = "\xf3\x0f\x1e\xfa" // which x86asm does not know

func (m image) decodeAMD64(code []byte, pc uint64) []step {
	if len(code) >= len(endbr64) && string(code[:len(endbr64)]) == endbr64 {
		code, pc = code[len(endbr64):], pc+uint64(len(endbr64))
	}
	var steps []step
	for {
		inst, err := x86asm.Decode(code, 64)
		if err != nil {
			return steps
		}
		code, pc = code[inst.Len:], pc+uint64(inst.Len)
		switch inst.Op {
		case x86asm.CALL:
			steps = append(steps, step{calls, m.operand(inst.Args[0], pc)})
		case x86asm.JMP:
			return append(steps, step{calls, m.operand(inst.Args[0], pc)})
		case x86asm.RET:
			return append(steps, step{effect: returns})
		case x86asm.LEA, x86asm.MOV:
			address := m.operand(inst.Args[1], pc)
			if memory, ok := inst.Args[1].(x86asm.Mem); ok && inst.Op == x86asm.LEA && memory.Base == x86asm.RIP {
				address = pc + uint64(int32(memory.Disp))
			}
			if address != 0 && inst.Args[0] != x86asm.RDI && inst.Args[0] != x86asm.EDI {
				steps = append(steps, step{setsResult, address})
			}
		case x86asm.PUSH, x86asm.POP, x86asm.SUB, x86asm.ADD, x86asm.XOR, x86asm.NOP, x86asm.LEAVE:
		default:
			return steps
		}
	}
}

// operand returns an operand's value where the file fixes it, and otherwise zero.
func (m image) operand(arg x86asm.Arg, next uint64) uint64 {
	switch arg := arg.(type) {
	case x86asm.Rel:
		return next + uint64(arg)
	case x86asm.Imm:
		return uint64(arg)
	case x86asm.Mem:
		if arg.Base == x86asm.RIP {
			return m.pointer(next + uint64(int32(arg.Disp)))
		}
	}
	return 0
}

func decodeARM64(code []byte, pc uint64) []step {
	var steps []step
	pages := map[uint32]uint64{}
	for ; len(code) >= 4; code, pc = code[4:], pc+4 {
		word := binary.LittleEndian.Uint32(code)
		target, source := word&31, word>>5&31
		branch := pc + uint64(int64(int32(word<<6)>>4))
		offset := int64(int32(word<<8)>>13<<2) | int64(word>>29&3)
		switch {
		case word>>26 == 0b100101: // bl
			steps = append(steps, step{calls, branch})
		case word>>26 == 0b000101: // b
			return append(steps, step{calls, branch})
		case word&0xfffff000 == 0xd65f0000: // ret
			return append(steps, step{effect: returns})
		case word&0x9f000000 == 0x90000000: // adrp
			pages[target] = pc&^0xfff + uint64(offset<<12)
		case word&0x9f000000 == 0x10000000: // adr
			steps = append(steps, step{setsResult, pc + uint64(offset)})
		case word&0xffc00000 == 0x91000000 && pages[source] != 0: // add
			steps = append(steps, step{setsResult, pages[source] + uint64(word>>10&0xfff)})
		case word>>24 == 0x54, word&0x7c000000 == 0x34000000, word&0x3fe00000 == 0x1a800000: // b.cond, cbz, tbz, csel
			return steps
		}
	}
	return steps
}
