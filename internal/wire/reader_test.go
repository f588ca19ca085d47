package wire

import (
	"bytes"
	"errors"
	"io"
	"testing"
)

// trickle gives at most size bytes a read.
type trickle struct {
	data []byte
	size int
}

func (t *trickle) Read(p []byte) (int, error) {
	if len(t.data) == 0 {
		return 0, io.EOF
	}
	n := copy(p, t.data[:min(t.size, len(t.data))])
	t.data = t.data[n:]
	return n, nil
}

type countingSink struct {
	bytes.Buffer
	writes int
}

func (s *countingSink) Write(p []byte) (int, error) {
	s.writes++
	return s.Buffer.Write(p)
}

func frame(sequence byte, payloads ...[]byte) (stream []byte) {
	for _, payload := range payloads {
		stream, sequence = AppendPacket(stream, sequence, payload)
	}
	return stream
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func passNext(t *testing.T, r *Reader) {
	t.Helper()
	_, err := r.Peek()
	must(t, err)
	must(t, r.Pass())
}

func TestPassRowsStopsAtAnEndOrAPartialRow(t *testing.T) {
	rows := [][]byte{[]byte("one"), {0xfb}, nil, bytes.Repeat([]byte{0xfd}, 300)}
	for _, end := range [][]byte{{0xfe, 0, 0}, {0xff, 1, 2}} {
		for _, size := range []int{1, 5, 13, 1000} {
			sink := new(countingSink)
			r := NewReader(&trickle{frame(1, append(rows, end, []byte("next"))...), size}, sink, 64)
			r.Renumber(254)
			var count uint64
			for ; ; count++ {
				count += r.PassRows()
				packet, err := r.Peek()
				must(t, err)
				if packet.IsEnd() || packet.IsError() {
					break
				}
				must(t, r.Pass())
			}
			must(t, r.Flush())
			if count != uint64(len(rows)) || !bytes.Equal(sink.Bytes(), frame(254, rows...)) {
				t.Errorf("in reads of %d bytes, %d rows gave %q", size, count, sink.Bytes())
			}
		}
	}
}

func TestABurstCostsOneWrite(t *testing.T) {
	stream := frame(1, []byte("one"), nil, []byte("three"))
	sink := new(countingSink)
	r := NewReader(bytes.NewReader(stream), sink, 0)
	r.Renumber(7)
	r.Insert([]byte("zero"))
	must(t, r.Flush())
	passNext(t, r)
	r.Insert([]byte("between"))
	passNext(t, r)
	passNext(t, r)
	must(t, r.Flush())
	want := frame(7, []byte("zero"), []byte("one"), []byte("between"), nil, []byte("three"))
	if !bytes.Equal(sink.Bytes(), want) || sink.writes != 2 {
		t.Errorf("%d writes of %q", sink.writes, sink.Bytes())
	}
}

func TestPacketsAtTheBoundary(t *testing.T) {
	for _, length := range []int{MaxPayload - 1, MaxPayload, MaxPayload + 1} {
		payload := bytes.Repeat([]byte{0xfe}, length)
		var sink bytes.Buffer
		r := NewReader(bytes.NewReader(frame(0, payload, payload, payload)), &sink, 16)
		r.Renumber(255)
		passNext(t, r)
		if len(r.buffer) > bufferSize {
			t.Errorf("passing %d bytes took a buffer of %d", length, len(r.buffer))
		}
		taken, err := r.Take(length)
		must(t, err)
		if !bytes.Equal(taken, payload) || !bytes.Equal(sink.Bytes(), frame(255, payload)) {
			t.Errorf("a payload of %d bytes changed", length)
		}
		if _, err := r.Take(length - 1); !errors.Is(err, ErrTooLong) {
			t.Errorf("taking %d bytes over the limit: %v", length, err)
		}
	}
}

func TestPinnedBytesOutliveTheStream(t *testing.T) {
	payload := append([]byte("the start"), make([]byte, 3*bufferSize)...)
	r := NewReader(bytes.NewReader(frame(0, payload)), io.Discard, 64)
	_, err := r.Peek()
	must(t, err)
	held, err := r.Hold(1000)
	must(t, err)
	r.Pin()
	must(t, r.Pass())
	if !bytes.Equal(held, payload[:1000]) {
		t.Error("the held bytes were overwritten")
	}
}

// FuzzReader cuts its input into packets, and consumes each in the way that
// its first byte picks.
func FuzzReader(f *testing.F) {
	f.Add([]byte("\x00pass|\x01skip||\x02take|\x03hold, for longer than the head of a packet"), uint8(3), uint8(8))
	f.Fuzz(func(t *testing.T, data []byte, readSize, restingSize uint8) {
		payloads := bytes.Split(data, []byte("|"))
		var sink bytes.Buffer
		r := NewReader(&trickle{frame(0, payloads...), int(readSize) + 1}, &sink, int(restingSize))
		var want []byte
		for i, payload := range payloads {
			packet, err := r.Peek()
			must(t, err)
			got := payload
			switch way := append(bytes.Clone(packet.Head), 0)[0] % 4; way {
			case 1:
				err = r.Skip()
			case 2:
				got, err = r.Take(len(data))
			case 3:
				got, err = r.Hold(len(data))
				r.Pin()
				fallthrough
			default:
				must(t, r.Pass())
				want = append(want, frame(byte(i), payload)...)
			}
			if must(t, err); packet.Length != len(payload) || !bytes.Equal(got, payload) {
				t.Fatalf("packet %d is %q, want %q", i, got, payload)
			}
			if i%3 == 0 {
				must(t, r.Flush())
				r.Release()
			}
		}
		if _, err := r.Peek(); !errors.Is(err, io.EOF) || !bytes.Equal(sink.Bytes(), want) {
			t.Errorf("%v after passing %q, want %q", err, sink.Bytes(), want)
		}
	})
}
