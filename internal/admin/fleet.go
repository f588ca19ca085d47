package admin

import "net/http"

func (s *Server) fleet(w http.ResponseWriter, _ *http.Request) {
	if fleet, err := s.options.Registry.Fleet(); err != nil {
		refuse(w, http.StatusServiceUnavailable, err.Error())
	} else {
		respond(w, http.StatusOK, fleet)
	}
}
