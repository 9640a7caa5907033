SELECT user_id, COUNT(*) AS purchases, SUM(amount) AS spent
FROM raw.events
WHERE event = 'purchase' AND DATE(occurred_at) <= '{{ ds }}'
GROUP BY user_id
