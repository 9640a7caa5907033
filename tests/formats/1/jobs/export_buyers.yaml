kind: export
description: Lists the buyers and what they spent, for a mailing service to fetch.
tags: [example]

sql: export_buyers.sql
staging_dataset: reports
to: "gs://{{ var.value.jobs_bucket }}/buyers/{{ ds }}"
