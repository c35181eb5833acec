module example.com/rampup

go 1.25
