package main

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// maxDays keeps a number of days within a time.Duration.
	maxDays = 36500
)

// days is a flag's value such as 90d. The unit keeps it from being read as a count.
type days time.Duration

func (d *days) Set(text string) error {
	number, hasUnit := strings.CutSuffix(text, "d")
	count, err := strconv.Atoi(number)
	if !hasUnit || err != nil || count < 1 || count > maxDays {
		return errors.New("it must be a number of days from 1d to 36500d, such as 90d")
	}
	*d = days(time.Duration(count) * day)
	return nil
}

func (d *days) String() string {
	if *d == 0 {
		return ""
	}
	return strconv.Itoa(int(time.Duration(*d)/day)) + "d"
}

func (*days) Type() string { return "days" }
