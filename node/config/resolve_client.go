package config

// ResolveProducer is Resolve for one producer's settings, which leaves out the broker and so is
// quick enough to be called within a run. It also returns those of the values that have a field.
func ResolveProducer(values map[string]string) (Producer, map[string]string, error) {
	r := resolver{Resolved: Resolved{Producer: DefaultProducer()}}
	err := r.resolveClient(ScopeProducer, values, &r.Producer.Client, r.checkIdempotence, r.checkDeliveryTimeout)
	return r.Producer, r.Values[ScopeProducer], err
}

// ResolveConsumer is like ResolveProducer.
func ResolveConsumer(values map[string]string) (Consumer, map[string]string, error) {
	r := resolver{Resolved: Resolved{Consumer: DefaultConsumer()}}
	err := r.resolveClient(ScopeConsumer, values, &r.Consumer.Client, r.checkMembership)
	return r.Consumer, r.Values[ScopeConsumer], err
}

func (r *resolver) resolveClient(scope Scope, values map[string]string, client *Client, checks ...func()) error {
	r.Values, r.given = Values{}, map[key]candidate{}
	for i, entry := range (Values{scope: values}).Entries(Source{}) {
		r.admit(entry, i)
	}
	r.apply(scope)
	if len(r.mistakes) == 0 {
		for _, check := range checks {
			check()
		}
		r.fixReconnectBackoff(scope, client)
	}
	if len(r.mistakes) > 0 {
		return r.failure()
	}
	return nil
}
