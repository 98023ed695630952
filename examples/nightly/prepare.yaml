# Creates the tables, and stands in for a day of trade in the shop.
version: 1
kind: job
name: prepare
variables:
  - {name: id, type: BIGINT}
  - {name: last, type: BIGINT}
steps:
  - script: |
      sql('warehouse', '
        CREATE TABLE IF NOT EXISTS customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, customer INTEGER, day DATE, amount DECIMAL(12,2));
        CREATE TABLE IF NOT EXISTS daily_totals (day DATE PRIMARY KEY, amount DECIMAL(14,2));
        CREATE TABLE IF NOT EXISTS job_status (run INTEGER, at TIMESTAMP, status TEXT, loaded INTEGER)');
      sql('shop', 'CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, customer INTEGER, day DATE, price DECIMAL(8,2), quantity INTEGER)');

      $id = sql('shop', 'SELECT count(*) FROM orders');
      $last = $id + 10;
      while ($id < $last)
      begin
        $id = $id + 1;
        sql('shop', 'INSERT INTO orders VALUES ({$id}, {$id % 3 + 1}, {make_date(2024, 3, 1) + floor($id / 4)}, 19.99, {$id % 5 + 1})');
      end
