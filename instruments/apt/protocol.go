// Package apt drives Thorlabs stages on BSC, LTS and KDC101 controllers,
// by the APT Host-Controller Communications Protocol, issue 28.
//
// Where units differ from the manual, it takes what is safe with both: it never asks for status updates, which hang a BSC;
// it accepts messages that are longer than it needs, and end-of-move messages with or without a status block, or none at all;
// and it reads back only the settings that could do harm.
package apt

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

// Baud is the speed of every APT link.
const Baud = 115200

// Message ids. A parameter's request is its id plus 1, and the reply its id plus 2.
const (
	requestInfo        = 0x0005
	stopUpdates        = 0x0012
	noFlashProgram     = 0x0018
	requestBayUsed     = 0x0060
	faultNotice        = 0x0080
	richFaultNotice    = 0x0081
	enableState        = 0x0210
	velocityParams     = 0x0413
	limitParams        = 0x0423
	powerParams        = 0x0426
	backlashParams     = 0x043A
	homeParams         = 0x0440
	moveHome           = 0x0443
	moveHomed          = 0x0444
	moveAbsolute       = 0x0453
	moveCompleted      = 0x0464
	moveStop           = 0x0465
	moveStopped        = 0x0466
	requestStatus      = 0x0480
	requestServoStatus = 0x0490
	acknowledgement    = 0x0492
	bowIndex           = 0x04F4
	triggerParams      = 0x0500
)

// Addresses.
const (
	host        = 0x01
	motherboard = 0x11
	bayZero     = 0x20
	singleUnit  = 0x50
	hasData     = 0x80
	channel     = 1 // on every bay
)

// Status bits. The jog bits are left out, as a BSC201 has shown both at rest, and so is "enabled", which a BSC203 may never show.
const (
	limitBits  = 0x3
	movingBits = 0x30
	homingBit  = 0x200
	homedBit   = 0x400
)

const (
	headerBytes  = 6
	statusBytes  = 14
	maxDataBytes = 255
	maxBays      = 3
)

// leastData lists the messages that the driver reads, with the data that it needs of each.
var leastData = map[uint16]int{
	requestInfo + 1: 84, requestBayUsed + 1: 0, faultNotice: 0, richFaultNotice: 68,
	velocityParams + 2: 14, limitParams + 2: 16, backlashParams + 2: 6, homeParams + 2: 14,
	moveHomed: 0, moveCompleted: 0, moveStopped: 0, requestStatus + 1: statusBytes, requestServoStatus + 1: statusBytes,
}

type frame struct {
	id     uint16
	param2 byte
	source byte
	data   []byte
}

func short(id uint16, param1, param2, to byte) []byte {
	return append(binary.LittleEndian.AppendUint16(nil, id), param1, param2, to, host)
}

// long encodes the channel and then fields, which are uint16 or int32.
func long(id uint16, to byte, fields ...any) []byte {
	message := binary.LittleEndian.AppendUint16(short(id, 0, 0, to|hasData), channel)
	for _, field := range fields {
		message, _ = binary.Append(message, binary.LittleEndian, field) // fails only on other types
	}
	message[2] = byte(len(message) - headerBytes)
	return message
}

// plausible returns the data length of a header that a controller may have sent.
func plausible(header []byte) (length int, ok bool) {
	if header[4]&hasData != 0 {
		length = int(binary.LittleEndian.Uint16(header[2:]))
	}
	to, from := header[4]&^hasData, header[5]
	least, known := leastData[binary.LittleEndian.Uint16(header)]
	addressed := to <= host && (from == 0 || from == motherboard || from == singleUnit || isBay(from))
	return length, known && addressed && length >= least && length <= maxDataBytes
}

func isBay(address byte) bool { return address > bayZero && address <= bayZero+maxBays }

// readFrame consumes one whole frame. The protocol has no sync byte, so it skips bytes until a header makes sense.
func readFrame(ctx context.Context, conn *transport.Conn, timeout time.Duration) (frame, error) {
	for range 1024 {
		header, err := conn.Peek(ctx, headerBytes, timeout)
		if err != nil {
			return frame{}, err
		}
		length, ok := plausible(header)
		if !ok {
			conn.Discard(1)
			continue
		}
		whole, err := conn.Peek(ctx, headerBytes+length, timeout)
		if err != nil {
			return frame{}, err
		}
		conn.Discard(len(whole))
		return frame{binary.LittleEndian.Uint16(whole), whole[3], whole[5], whole[headerBytes:]}, nil
	}
	return frame{}, instruments.Fault(instruments.ErrLink, "replies that are not APT messages")
}
