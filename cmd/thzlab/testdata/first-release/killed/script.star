calibrate()
for direction in ["forward", "backward"]:
    scan("digit:3", direction)
note(compare().verdict)
