package drivers

import (
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/penstock-etl/penstock/internal/dsn"
	"github.com/penstock-etl/penstock/internal/sqldb"
)

func init() { sqldb.Register(sqldb.MySQL, sqldb.Driver{Open: openMySQL, Refusal: mysqlRefusal}) }

func openMySQL(u *dsn.URL) (*sql.DB, error) {
	address := "tcp(" + u.Host + ")"
	options := u.Options
	if socket := options.Get("socket"); socket != "" {
		address = "unix(" + socket + ")"
		options.Del("socket")
	}
	config, err := mysql.ParseDSN(address + "/?" + options.Encode())
	if err != nil {
		return nil, err
	}
	config.User, config.Passwd, config.DBName = u.User, u.Password, u.Path
	config.ParseTime = false    // the driver would turn a zero date into year 1
	config.MaxAllowedPacket = 0 // ask the server
	config.Logger = &mysql.NopLogger{}
	if config.Timeout == 0 {
		config.Timeout = connectTimeout
	}
	if config.TLSConfig == "" && config.Net == "tcp" {
		config.TLSConfig = "preferred"
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// mysqlRowErrors are about a row though their SQLSTATE does not say so: a value
// cut, an incorrect value, a trigger's SIGNAL, a CHECK, and no partition for it.
var mysqlRowErrors = []uint16{1265, 1366, 1644, 3819, 1526}

func mysqlRefusal(err error) string {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok || !isAboutData(string(e.SQLState[:])) && !slices.Contains(mysqlRowErrors, e.Number) {
		return ""
	}
	return strings.TrimSuffix(e.Message, " at row 1")
}
