package main

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
)

func littleEndian(words ...uint32) string {
	data, _ := binary.Append(nil, binary.LittleEndian, words)
	return string(data)
}

// The parts of a MAT-file, which may claim more content than follows.
const matrixElement, packedElement, cellClass, doubleClass = 14, 15, 1, 6

func matFile(elements string) string { return fmt.Sprintf("%-124s\x00\x01IM", "MATLAB 5.0") + elements }

func matVariable(class, rows, columns uint32, content string, claimedBytes int) string {
	const int8s, int32s, uint32s = 1, 5, 6
	start := littleEndian(uint32s, 8, class, 0, int32s, 8, rows, columns, 1<<16|int8s, 'a')
	return littleEndian(matrixElement, uint32(len(start)+max(len(content), claimedBytes))) + start + content
}

func matPacked(variable string) string {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	fmt.Fprint(w, variable)
	w.Close()
	return littleEndian(packedElement, uint32(packed.Len())) + packed.String()
}

// zipOf takes names and contents in turn.
func zipOf(entries ...string) string {
	var file bytes.Buffer
	files := zip.NewWriter(&file)
	for i := 0; i < len(entries); i += 2 {
		w, _ := files.Create(entries[i])
		fmt.Fprint(w, entries[i+1])
	}
	files.Close()
	return file.String()
}

// claiming is a zip file whose last entry says that it unpacks to some size.
func claiming(file string, size uint32) string {
	const sizeAt = 24
	at := strings.LastIndex(file, "PK\x01\x02") + sizeAt
	return file[:at] + littleEndian(size) + file[at+4:]
}

// torchTensor pickles a square view of one storage of doubles.
func torchTensor(stored, side uint32) string {
	return "ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nDoubleStorage\nU\x010U\x03cpuJ" + littleEndian(stored) + "tQK\x00J" +
		littleEndian(side) + "J" + littleEndian(side) + "\x86K\x00K\x00\x86tR"
}

func TestLimitsOfArrayFiles(t *testing.T) {
	const doubles, side = 9, 8192
	layers := func(name, content, want string) limitCase {
		return limitCase{name: name, files: map[string]string{"f": content}, command: "design import imager-bench f --as relief -o m.npz", want: want}
	}
	torch := func(name, pickle, want string) limitCase {
		return layers(name, zipOf("a/data.pkl", pickle+".", "a/data/0", "12345678"), want)
	}
	nested := matVariable(doubleClass, 0, 0, "", 0)
	for range 40 {
		nested = matVariable(cellClass, 1, 1, nested, 0)
	}
	var arrays []string
	for i := range 1025 {
		arrays = append(arrays, fmt.Sprint(i, ".npy"), npyHeader("|u1", "100, 100")+strings.Repeat("\x00", 10000))
	}
	requireRefusals(t, []limitCase{
		layers("MAT array", matFile(matVariable(doubleClass, 100_000, 100_000, "", 0)), "limit of 67108864 values"),
		layers("MAT unpacked", matFile(matPacked(matVariable(doubleClass, side, side, "", 2<<30))), "limit of 1024 MB"),
		layers("MAT cut short", matFile(matPacked(matVariable(doubleClass, side, side, littleEndian(doubles, 8*side*side), 8+8*side*side))), "damaged"),
		layers("MAT cells", matFile(matPacked(matVariable(cellClass, 1, 70_000, strings.Repeat(littleEndian(matrixElement, 0), 70_000), 0))), "65536 variables"),
		layers("MAT nesting", matFile(nested), "nested 32 deep"),
		layers("NumPy cut short", claiming(zipOf("a.npy", npyHeader("<f8", "8192, 8192")+strings.Repeat("1", 1<<20)), 128+8*side*side), "damaged"),
		layers("arrays of the layers' size", zipOf(arrays...), "limit is 1024"),
		layers("PyTorch cut short", claiming(zipOf("a/data.pkl", torchTensor(side*side, 1)+".", "a/data/0", "1"), 8*side*side), "damaged"),
		torch("PyTorch tensor", torchTensor(1, 100_000), "limit of 67108864 values"),
		torch("PyTorch unpacked", "("+strings.Repeat(torchTensor(1, side), 3)+"l", "limit of 1024 MB"),
		torch("PyTorch pickle", strings.Repeat("N0", 9<<20), "limit of 16 MB"),
		torch("PyTorch items", "("+strings.Repeat("}", 15<<20)+"l", "1048576 items"),
		torch("PyTorch shared items", "]"+strings.Repeat("2\x86", 40), "1048576 items"),
		torch("PyTorch nesting", "]"+strings.Repeat("\x85", 100), "nested 64 deep"),
		layers("GIF", "GIF89a\xff\xff\xff\xff\x00\x00\x00", "limit is 8192"),
		layers("BMP", "BM"+littleEndian(0, 0, 54, 40, 100_000, 100_000, 24<<16|1, 0, 0, 0, 0, 0, 0), "limit is 8192"),
		layers("JPEG", "\xff\xd8\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00\xff\xc0\x00\x0b\x08\xff\xff\xff\xff\x01\x01\x11\x00", "limit is 8192"),
		layers("line of a LabVIEW file", "LabVIEW Measurement\t\n***End_of_Header***\nX_Value\ta\n"+strings.Repeat("1\t", 1<<20), "limit of 1 MB"),
	})
}
