package twin

import (
	"errors"

	"github.com/thzlab/thzlab/instruments/sim"
)

const havePtys = false

func (s *Server) listenPty(*sim.Line) (string, error) { return "", errors.ErrUnsupported }
