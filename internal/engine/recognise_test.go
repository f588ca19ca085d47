package engine

import "testing"

func TestRecognise(t *testing.T) {
	for _, c := range []struct {
		version, comment string
		want             Server
	}{
		{"8.4.2", "MySQL Community Server - GPL", Server{Flavor: MySQL, Version: 80402}},
		{"5.7.20-log", "Source distribution", Server{Flavor: MySQL, Version: 50720}},
		{"8.0.36-28", "Percona Server (GPL)", Server{Flavor: MySQL, Version: 80036}},
		{"10.11.6-MariaDB-0+deb12u1", "Debian 12", Server{Flavor: MariaDB, Version: 101106}},
		{"5.5.5-10.6.4-MariaDB", "", Server{Flavor: MariaDB, Version: 100604}},
		{"5.6.51", "", Server{Flavor: Unknown, Version: 50651}},
		{"8.0.11-TiDB-v7.5.0", "", Server{Flavor: Unknown, Version: 80011}},
		{"8.0.30-Vitess", "", Server{Flavor: Unknown, Version: 80030}},
		{"8.4.6-Vitess", "Version: 24.0.4 (Git revision  branch '') built on  by @", Server{Flavor: MySQL, Version: 80406, Vitess: 240004}},
		{"8.0.40-Vitess", "Version: 22.0.1 (Git revision  branch '') built on  by @", Server{Flavor: Unknown, Version: 80040}},
		{"8.4.6", "Version: 24.0.4 (Git revision  branch '') built on  by @", Server{Flavor: Unknown, Version: 80406}},
		{"8.0.33", "StarRocks version 3.3", Server{Flavor: Unknown, Version: 80033}},
	} {
		if got := Recognise(c.version, c.comment); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.version, got, c.want)
		}
	}
}
