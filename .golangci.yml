version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports run one way: instruments <- scan <- calibrate <- compare -> design. The Lab and then experiment sit on top.
    depguard:
      rules:
        design:
          files: ["**/design/**"]
          deny:
            - {pkg: github.com/thzlab/thzlab/instruments, desc: design knows no instruments}
            - {pkg: github.com/thzlab/thzlab/scan, desc: design knows no instruments}
            - {pkg: github.com/thzlab/thzlab/calibrate, desc: design knows no instruments}
        no-optics:
          files: ["**/instruments/**", "**/scan/**", "**/calibrate/**", "!**/instruments/twin/**", "!$test"]
          deny:
            - {pkg: github.com/thzlab/thzlab/design, desc: only the twin and compare know optics}
            - {pkg: github.com/thzlab/thzlab/instruments/twin, desc: code under test never reads the twin}
        instruments:
          files: ["**/instruments/**", "!$test"]
          deny:
            - {pkg: github.com/thzlab/thzlab/scan, desc: scan imports instruments}
            - {pkg: github.com/thzlab/thzlab/calibrate, desc: calibrate imports instruments}
        scan:
          files: ["**/scan/**", "!$test"]
          deny:
            - {pkg: github.com/thzlab/thzlab/calibrate, desc: calibrate imports scan}
        drivers:
          files: ["$all", "!$test", "!**/instruments/bench/builtin.go", "!**/instruments/{apt,sr830,sr860,scpi,grbl,bridge}/**"]
          deny:
            - {pkg: github.com/thzlab/thzlab/instruments/apt, desc: drivers are found by name in the table of package bench}
            - {pkg: github.com/thzlab/thzlab/instruments/sr830, desc: drivers are found by name in the table of package bench}
            - {pkg: github.com/thzlab/thzlab/instruments/sr860, desc: drivers are found by name in the table of package bench}
            - {pkg: github.com/thzlab/thzlab/instruments/scpi, desc: drivers are found by name in the table of package bench}
            - {pkg: github.com/thzlab/thzlab/instruments/grbl, desc: drivers are found by name in the table of package bench}
            - {pkg: github.com/thzlab/thzlab/instruments/bridge, desc: drivers are found by name in the table of package bench}
        below-lab:
          files: ["**/instruments/**", "**/scan/**", "**/calibrate/**", "**/design/**", "**/compare/**", "!$test"]
          deny:
            - {pkg: github.com/thzlab/thzlab$, desc: the Lab is built on these packages}
            - {pkg: github.com/thzlab/thzlab/experiment, desc: experiments are built on the Lab}
        below-compare:
          files: ["**/instruments/**", "**/scan/**", "**/calibrate/**", "**/design/**"]
          deny:
            - {pkg: github.com/thzlab/thzlab/compare, desc: compare is the top of the chain}
formatters:
  enable: [gofmt]
