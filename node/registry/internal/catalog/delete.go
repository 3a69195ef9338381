package catalog

import (
	"slices"

	"github.com/kafsim/kafsim/node/registry/internal/api"
)

// DeleteVersion deletes a version softly or, after that, for good.
func (c *Catalog) DeleteVersion(subject string, number int32, permanent bool) (api.Version, []Record, error) {
	scope := All
	if number == api.Latest && !permanent {
		scope = Live
	}
	version, err := c.Version(subject, number, scope)
	switch {
	case err != nil:
		return version, nil, err
	case version.Deleted && !permanent:
		return version, nil, api.Refuse(api.VersionSoftDeleted, "Subject '%s' Version %d was soft deleted. Set permanent=true to delete permanently", subject, version.Version)
	case !version.Deleted && permanent:
		return version, nil, api.Refuse(api.VersionNotSoftDeleted, "Subject '%s' Version %d was not deleted first before being permanently deleted", subject, version.Version)
	}
	records, err := c.delete(subject, []api.Version{version}, permanent)
	return version, records, err
}

// DeleteSubject is DeleteVersion for all versions at once.
func (c *Catalog) DeleteSubject(subject string, permanent bool) ([]api.Version, []Record, error) {
	versions, err := c.Versions(subject, All)
	switch live := Live.of(versions); {
	case err != nil:
		return nil, nil, err
	case len(live) == 0 && !permanent:
		return nil, nil, api.Refuse(api.SubjectSoftDeleted, "Subject '%s' was soft deleted. Set permanent=true to delete permanently", subject)
	case len(live) > 0 && permanent:
		return nil, nil, api.Refuse(api.SubjectNotSoftDeleted, "Subject '%s' was not deleted first before being permanently deleted", subject)
	case !permanent:
		versions = live
	}
	records, err := c.delete(subject, versions, permanent)
	return versions, records, err
}

func (c *Catalog) delete(subject string, versions []api.Version, permanent bool) (records []Record, err error) {
	if err := c.checkWritable(subject); err != nil {
		return nil, err
	}
	// The id of a softly deleted schema still resolves, so what it refers to must too.
	scope := Live
	if permanent {
		scope, records = All, []Record{put(key{Type: keyLastID}, lastIDValue{c.lastID})}
	}
	stays := func(v api.Version) bool {
		_, going := search(versions, v.Version)
		return v.Subject != subject || !going
	}
	for _, version := range versions {
		if slices.ContainsFunc(c.Referrers(version, scope), stays) {
			return nil, api.Refuse(api.ReferenceExists, "One or more references exist to the schema {subject=%s,version=%d}.", subject, version.Version)
		}
		if version.Deleted = true; permanent {
			records = append(records, tombstone(keyOf(version)))
		} else {
			records = append(records, put(keyOf(version), version))
		}
	}
	if slices.ContainsFunc(scope.of(c.subjects[subject]), stays) {
		return records, nil
	}
	if _, own := c.configs[subject]; own {
		records = append(records, tombstone(key{Type: keyConfig, Subject: subject}))
	}
	if _, own := c.modes[subject]; own {
		records = append(records, tombstone(key{Type: keyMode, Subject: subject}))
	}
	return records, nil
}
