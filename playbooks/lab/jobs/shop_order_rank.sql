CREATE TABLE ads.ads_shop_order_rank_df USING parquet AS
SELECT * FROM (
  SELECT order_id, shop, amount, sum(amount) OVER (PARTITION BY shop ORDER BY address) AS running
  FROM (SELECT order_id, upper(shop_code) AS shop, amount, address FROM dw.dwd_order_item_df) o
) r
WHERE running < 100;
