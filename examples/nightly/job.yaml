# A nightly incremental load. Run it several times: each run finds ten new
# orders in the shop, and loads those alone. Remove out/ to start again.
#
#   penstock run job.yaml
#   penstock run job.yaml -p fail=true     # stops after the loads
#   penstock run job.yaml -p fail=false --resume
version: 1
kind: job
name: nightly
datastores:
  shop: sqlite:out/shop.db
  warehouse: sqlite:out/warehouse.db
mail:
  server: ${env.SMTP_SERVER}
  from: nightly@example.com
variables:
  - {name: mark, type: BIGINT, default: 0, persistent: true, description: The last order that was loaded.}
  - {name: after, type: BIGINT}
  - {name: newest, type: BIGINT}
  - {name: loaded, type: BIGINT, default: 0}
  - {name: best_day, type: DATE}
  - {name: fail, type: BIT, default: false}
functions: |
  CREATE FUNCTION set_status($status VARCHAR IN)
  BEGIN
    sql('warehouse', 'INSERT INTO job_status VALUES ({job_run_id()}, {sysdate()}, {$status}, {$loaded})');
  END
steps:
  - job: prepare.yaml

  - try:
      - parallel:
          - if: file_exists('customers.csv') = 1
            then:
              - flow: customers.yaml
            else:
              - script: print('No customer file tonight.');

          - steps:
              - script: $newest = sql('shop', 'SELECT max(id) FROM orders');
              # Each slice commits together with the mark that lies past it.
              - while: $mark < $newest
                do:
                  - script: |
                      $after = $mark;
                      $mark = least($mark + 4, $newest);
                  - flow: orders.yaml
                  - script: $loaded = $loaded + rows_written();

      - name: daily totals
        python: totals.py
        datastore: warehouse
        inputs:
          - {filename: orders.csv, query: "SELECT day, amount FROM orders"}
        outputs:
          - {filename: totals.csv, table: daily_totals, mode: replace}
        schema: [day DATE]
        set_variables: {best_day: day}

      - name: last check
        script: if ($fail) raise_exception('asked to fail');
    catch:
      - script: |
          set_status('failed');
          if (is_set_env('SMTP_SERVER') = 1)
            mail_to('ops@example.com', '[job_name()] failed at [error_context()]', error_message(), 10, 10);
          raise_exception_ext(error_message(), 3);

  - script: |
      set_status('done');
      print('Loaded [$loaded] orders, up to number [$mark]. The best day is [$best_day].');
