package sqldb

import "testing"

func TestANoteOfAStatusCopiesNoRows(t *testing.T) {
	for sql, want := range map[string]bool{
		"insert into a select * from b where id > ?":                                     true,
		"WITH w AS (SELECT * FROM b) INSERT INTO a SELECT * FROM w":                      true,
		"MERGE INTO a USING b ON a.id = b.id WHEN NOT MATCHED THEN INSERT VALUES (b.id)": true,
		"INSERT INTO status VALUES (?, (SELECT count(*) FROM a))":                        false,
		"INSERT INTO status SELECT ?, 'started'":                                         false,
		"UPDATE status SET n = (SELECT count(*) FROM a)":                                 false,
	} {
		if got := CopiesRows(sql); got != want {
			t.Errorf("%s: got %v, want %v", sql, got, want)
		}
	}
}
