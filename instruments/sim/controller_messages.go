package sim

// APT message ids, taken from the manual apart from the driver's, so that a slip in either shows.
const (
	requestInfo        = 0x0005
	getInfo            = 0x0006
	noFlashProgram     = 0x0018
	richFaultNotice    = 0x0081
	setBowIndex        = 0x04F4
	startUpdates       = 0x0011
	stopUpdates        = 0x0012
	requestBayUsed     = 0x0060
	setEnable          = 0x0210
	requestEnable      = 0x0211
	getEnable          = 0x0212
	setCounter         = 0x0410
	requestCounter     = 0x0411
	getCounter         = 0x0412
	setVelocity        = 0x0413
	setJog             = 0x0416
	setLimits          = 0x0423
	setPower           = 0x0426
	requestBits        = 0x0429
	getBits            = 0x042A
	setBacklash        = 0x043A
	setHoming          = 0x0440
	moveHome           = 0x0443
	moveHomed          = 0x0444
	setRelative        = 0x0445
	moveRelative       = 0x0448
	setAbsolute        = 0x0450
	moveAbsolute       = 0x0453
	moveVelocity       = 0x0457
	moveCompleted      = 0x0464
	moveStop           = 0x0465
	moveStopped        = 0x0466
	suspendEndMessages = 0x046B
	resumeEndMessages  = 0x046C
	requestStatus      = 0x0480
	getStatus          = 0x0481
	requestServoStatus = 0x0490
	acknowledge        = 0x0492
	setTrigger         = 0x0500
	requestTrigger     = 0x0501
	getTrigger         = 0x0502
)

// APT addresses.
const (
	motherboard = 0x11
	firstBay    = 0x21
	singleUnit  = 0x50
)
