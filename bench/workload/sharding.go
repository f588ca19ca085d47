package workload

// ShopSharding names the column that each of the shop's tables is sharded by
// under Vitess. The five smallest have none: every shard holds a copy.
func ShopSharding() map[string]string {
	return map[string]string{
		"region": "", "nation": "", "category": "", "web_site": "", "store": "",
		"supplier": "id", "product": "id", "customer": "id", "customer_profile": "customer_id", "orders": "id", "lineitem": "order_id",
		"web_sales": "id", "store_sales": "id", "daily_web_sales": "site_id",
	}
}
