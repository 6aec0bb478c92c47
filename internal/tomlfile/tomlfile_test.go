package tomlfile

import (
	"strings"
	"testing"
)

type config struct {
	Name  string `toml:"name"`
	Stage struct {
		SpeedMMS float64 `toml:"speed_mm_s"`
	} `toml:"stage"`
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"name = 'a'\n[stage]\nspeed_mms = 3": `b.toml:3: unknown key "stage.speed_mms"; the nearest is "stage.speed_mm_s"`,
		"speed_mm_s = 3":                     `b.toml:1: unknown key "speed_mm_s"; the nearest is "stage.speed_mm_s"`,
		"\n[stage]\nspeed_mm_s = 'fast'":     "b.toml:3: this key takes no string; give a number without quotes",
		"name = 3":                           "b.toml:1: this key takes no integer; give text in quotes",
		"name =\u00a0'a'":                    "b.toml:1: there is a special space",
		"name = “a”":                         "b.toml:1: there is a special space, quote",
		"name = ":                            "b.toml:1: ",
	} {
		err := Decode("b.toml", []byte(text), &config{})
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAWindowsPathInDoubleQuotes(t *testing.T) {
	for _, path := range []string{`C:\lab`, `C:\Users\me\model.npz`, `\\.\COM10`, `D:\xy`, `C:\u`} {
		if err := Decode("b.toml", []byte(`name = "`+path+`"`), &config{}); err == nil || !strings.Contains(err.Error(), "single quotes") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestWindowsEditors(t *testing.T) {
	utf16 := []byte{0xFF, 0xFE}
	for _, c := range []byte("name = 'a'\r\n") {
		utf16 = append(utf16, c, 0)
	}
	for _, data := range [][]byte{[]byte("\xEF\xBB\xBFname = 'a'\r\n"), utf16} {
		var c config
		if err := Decode("b.toml", data, &c); err != nil || c.Name != "a" {
			t.Errorf("%q: got %q, %v", data, c.Name, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("name = 'a'\n[stage]\nspeed_mm_s = 3\nother = [1, {a = 2}]")
	f.Fuzz(func(t *testing.T, text string) {
		if err := Decode("b.toml", []byte(text), &config{}); err != nil && !strings.HasPrefix(err.Error(), "b.toml") {
			t.Errorf("the error names no file: %v", err)
		}
	})
}
