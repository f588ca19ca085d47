package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
)

// nameFile names a file that holds the one address which the proxy under test finds for every name.
const nameFile = "RUN_WITH_ADDRESS_FILE"

// resolveFrom puts a name server inside this process, so that no query leaves it.
func resolveFrom(file string) {
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go answerName(server, file)
		return client, nil
	}}
}

// answerName answers one DNS query, framed as over TCP.
func answerName(conn net.Conn, file string) {
	const header, typeA = 12, 1
	defer conn.Close()
	var length uint16
	if binary.Read(conn, binary.BigEndian, &length) != nil {
		return
	}
	query := make([]byte, length)
	if _, err := io.ReadFull(conn, query); err != nil {
		return
	}
	// The question is a name that ends in NUL, a type and a class.
	reply := query[:header+bytes.IndexByte(query[header:], 0)+5]
	copy(reply[2:], []byte{0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0})
	if address, err := os.ReadFile(file); err == nil && binary.BigEndian.Uint16(reply[len(reply)-4:]) == typeA {
		reply[7] = 1
		reply = append(append(reply, 0xc0, header, 0, typeA, 0, 1, 0, 0, 1, 0, 0, 4), net.ParseIP(string(address)).To4()...)
	}
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
}

// nameFor returns a name and port that lead proxies started afterwards to one server, and after move to the other.
func nameFor(t *testing.T, from, to string) (addr string, move func()) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "address")
	t.Setenv(nameFile, file)
	point := func(ip string) {
		writeSettings(t, file+".new", ip)
		if err := os.Rename(file+".new", file); err != nil {
			t.Fatal(err)
		}
	}
	_, port, _ := net.SplitHostPort(forward(t, "127.0.0.2:0", from))
	forward(t, "127.0.0.3:"+port, to)
	point("127.0.0.2")
	return "db.planwright.test:" + port, func() { point("127.0.0.3") }
}

// forward gives a server a second address, and returns that.
func forward(t *testing.T, listen, server string) string {
	t.Helper()
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	pour := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			backend, err := net.Dial("tcp", server)
			if err != nil {
				_ = client.Close()
				continue
			}
			go pour(backend, client)
			go pour(client, backend)
		}
	}()
	return listener.Addr().String()
}
