package admin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

const maxBody = 1 << 20

type problem struct {
	Error string `json:"error"`
}

func respond[T any](w http.ResponseWriter, status int, body T) {
	encoded, err := json.Marshal(body)
	if err != nil {
		status = http.StatusInternalServerError
		encoded, _ = json.Marshal(problem{Error: "the answer cannot be encoded: " + err.Error()})
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(encoded, '\n'))
}

func refuse(w http.ResponseWriter, status int, message string) {
	respond(w, status, problem{Error: message})
}

// readBody decodes a request's JSON body, or refuses the request and returns false.
func readBody[T any](w http.ResponseWriter, r *http.Request, example string) (body T, ok bool) {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&body)
	if err == nil {
		if _, end := decoder.Token(); errors.Is(end, io.EOF) {
			return body, true
		}
		err = errors.New("more follows the first object")
	}
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is longer than %d bytes", maxBody))
	} else {
		refuse(w, http.StatusBadRequest, fmt.Sprintf("the body must be JSON like %s: %v", example, err))
	}
	return body, false
}
