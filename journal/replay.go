package journal

// State is what a journal amounts to.
type State struct {
	// Seq is the number of the last record.
	Seq int64
	// Latest is the latest intent, and Outcome its latest outcome.
	Latest, Outcome *Record
	// Served is the latest intent that was ever verified, and Proof the outcome
	// that last verified it.
	Served, Proof *Record
	// Retry is the latest intent that took up a release again after an abort.
	Retry *Record
}

// Replay folds records into their State.
func Replay(records []Record) State {
	var state State
	for _, record := range records {
		state = state.After(record)
	}
	return state
}

// After returns the State that follows from one more record.
func (s State) After(record Record) State {
	s.Seq = record.Seq
	switch {
	case record.Kind == Reset:
		return State{Seq: record.Seq}
	case record.Kind == Asked:
		s.Latest, s.Outcome = &record, nil
		if record.Intent.Reason == ReasonRetry {
			s.Retry = &record
		}
	case record.Kind != Snapshot && s.Latest != nil && record.Outcome.Intent == s.Latest.Seq:
		s.Outcome = &record
		if record.Kind == Verified || record.Kind == Restored && !s.WasVerified() {
			s.Served, s.Proof = s.Latest, &record
		}
	}
	return s
}

// Asks reports whether the latest intent asks for this traffic.
func (s State) Asks(intent *Intent) bool {
	return s.Latest != nil && s.Latest.Intent.SameTraffic(intent)
}

// Verified reports whether the latest intent is known to be served now.
func (s State) Verified() bool { return s.Outcome != nil && s.Outcome.Kind.Proves() }

// WasVerified reports whether the latest intent has been served at some time.
func (s State) WasVerified() bool { return s.Served != nil && s.Served.Seq == s.Latest.Seq }

// rests reports whether the State would differ without this record.
func (s State) rests(on Record) bool {
	for _, needed := range []*Record{s.Latest, s.Outcome, s.Served, s.Proof, s.Retry} {
		if needed != nil && needed.Seq == on.Seq {
			return true
		}
	}
	return false
}
