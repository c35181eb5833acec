module example.com/autosave

go 1.25
