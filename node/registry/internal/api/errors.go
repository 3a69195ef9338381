package api

import "fmt"

// Code is one of Confluent's error codes. Its first three digits are the HTTP status.
type Code int

// The codes.
const (
	BadRequest       Code = 400
	NoSuchPath       Code = 404
	MethodNotAllowed Code = 405
	Incompatible     Code = 409

	SubjectNotFound       Code = 40401
	VersionNotFound       Code = 40402
	SchemaNotFound        Code = 40403
	SubjectSoftDeleted    Code = 40404
	SubjectNotSoftDeleted Code = 40405
	VersionSoftDeleted    Code = 40406
	VersionNotSoftDeleted Code = 40407
	LevelNotConfigured    Code = 40408
	ModeNotConfigured     Code = 40409

	InvalidSchema   Code = 42201
	InvalidVersion  Code = 42202
	InvalidLevel    Code = 42203
	InvalidMode     Code = 42204
	NotPermitted    Code = 42205
	ReferenceExists Code = 42206
	IDDoesNotMatch  Code = 42207
	InvalidSubject  Code = 42208
	SchemaTooLarge  Code = 42209

	StoreFailed      Code = 50001
	TimedOut         Code = 50002
	ForwardingFailed Code = 50003
	LeaderUnknown    Code = 50004
)

// Status is the HTTP status that goes with the code.
func (c Code) Status() int {
	if c >= 10000 {
		return int(c) / 100
	}
	return int(c)
}

// Error is a registry's refusal.
type Error struct {
	Code    Code   `json:"error_code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (error %d)", e.Message, e.Code) }

// Refuse returns an Error.
func Refuse(code Code, format string, arguments ...any) error {
	return &Error{code, fmt.Sprintf(format, arguments...)}
}
