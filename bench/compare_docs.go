package main

import "errors"

func writeDocs(*results) error { return errors.New("--docs is not built yet") }
