CREATE TABLE ads.replay_days USING parquet AS SELECT explode(array('2025-06-28', '2025-06-29')) AS dt;
CREATE TABLE ads.ads_session_replay_di USING parquet AS
SELECT channel, count(*) AS events, max(previous) AS previous
FROM (
  SELECT dt, channel, lag(session_id) OVER (PARTITION BY user_id ORDER BY event_time) AS previous
  FROM dw.dwd_user_event_di
  WHERE dt IN (SELECT dt FROM ads.replay_days)
) e
GROUP BY channel;
