SELECT
  DATE '{{ ds }}' AS day,
  COUNT(DISTINCT user_id) AS active_users,
  COUNT(*) AS events
FROM raw.events
WHERE DATE(occurred_at) = '{{ ds }}'
