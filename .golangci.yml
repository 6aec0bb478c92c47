version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports run one way: instruments <- scan <- calibrate <- compare -> design.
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
        below-compare:
          files: ["**/instruments/**", "**/scan/**", "**/calibrate/**", "**/design/**"]
          deny:
            - {pkg: github.com/thzlab/thzlab/compare, desc: compare is the top of the chain}
formatters:
  enable: [gofmt]
