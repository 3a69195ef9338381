package metadata

// Access encodes the image's ACLs and credentials, for a cluster that keeps them outside a log.
func (m *Image) Access() []byte {
	if records := m.accessRecords(); len(records) > 0 {
		return Encode(0, 0, records)
	}
	return nil
}

// LoadAccess replaces the ACLs and credentials with those that Access gave.
func (m *Image) LoadAccess(data []byte) error {
	if m.acls, m.credentials = nil, nil; len(data) == 0 {
		return nil
	}
	_, records, err := decode(data)
	if err == nil {
		_, err = m.Change(records...)
	}
	return err
}

func (m *Image) accessRecords() (records []Record) {
	for _, acl := range m.acls {
		records = append(records, &SetACL{ACL: acl})
	}
	for _, credential := range m.credentials {
		records = append(records, &SetCredential{Credential: credential})
	}
	return records
}
