// Package registry is a schema registry that runs on simulated machines, with its
// client and with serializers in Confluent's wire format.
//
// Servers keep their state in a compacted topic, through the ordinary clients, and
// speak Confluent's REST API over the simulated network:
//
//	server, err := registry.NewServer(registryHost, registry.DefaultSettings())
//	registryHost.Process.Go(func() { err = server.Run() })
//
//	schemas := registry.NewClient(host, []netsim.Address{server.Address()}, time.Minute)
//	orders := registry.NewSerde[Order](schemas, registry.Schema{Text: avro}, registry.SerdeOptions{})
package registry

import "github.com/kafsim/kafsim/node/registry/internal/api"

// Schema is what an id stands for: a Text of some Type, and its References.
type Schema = api.Schema

// Type is the language of a schema. Empty means Avro.
type Type = api.Type

// The languages.
const (
	Avro       = api.Avro
	JSONSchema = api.JSONSchema
	Protobuf   = api.Protobuf
)

// Reference lets a schema use a Version of a Subject under a Name: that of an Avro
// type, the path of a Protobuf import, or the URL of a JSON Schema's $ref.
type Reference = api.Reference

// Version is a Schema with its Subject, its number there, which is Version, and its ID.
type Version = api.Version

// Latest stands for a subject's newest version.
const Latest = api.Latest

// Level says which earlier versions a new one must be compatible with, and in which direction.
type Level = api.Level

// The levels. A transitive one looks at every earlier version, the others at the latest.
const (
	None               = api.None
	Backward           = api.Backward // the new schema reads old data
	BackwardTransitive = api.BackwardTransitive
	Forward            = api.Forward // old schemas read new data
	ForwardTransitive  = api.ForwardTransitive
	Full               = api.Full // both
	FullTransitive     = api.FullTransitive
)

// Error is a registry's refusal: a Code and a Message.
type Error = api.Error

// Code is one of Confluent's error codes. Its first three digits are the HTTP status.
type Code = api.Code

// The codes that a program is likely to act on.
const (
	Incompatible    = api.Incompatible
	SubjectNotFound = api.SubjectNotFound
	VersionNotFound = api.VersionNotFound
	SchemaNotFound  = api.SchemaNotFound
	InvalidSchema   = api.InvalidSchema
	ReferenceExists = api.ReferenceExists
)
