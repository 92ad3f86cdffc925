case class Trip(id: Long, city: String, fare: Double, stops: List[Int])

val trips = sc.range(0, 700000, 1, 4).map(n => (n * 7919 % 500009, Trip(n, "city" + n % 50, n * 0.5, List(1, 2, 3))))
println(trips.partitionBy(new org.apache.spark.HashPartitioner(4)).count())
println(sc.range(0, 700000, 1, 4).map(n => (n % 100, n)).groupByKey().mapValues(_.sum).count())
sc.stop()
System.exit(0)
