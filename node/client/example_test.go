package client_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/client/serde"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

type order struct {
	Item  string `json:"item"`
	Count int    `json:"count"`
}

func placeOrder(host *client.Host) error {
	producer, err := client.NewProducer(host, config.DefaultProducer())
	if err != nil {
		return err
	}
	orders := client.WithSerializers(producer, serde.String{}, serde.JSON[order]{})
	_, err = orders.SendAndWait(client.TypedRecord[string, order]{Topic: "orders", Key: "table-4", Value: order{"tea", 2}})
	return errors.Join(err, producer.Close(time.Second))
}

func billOrders(host *client.Host) error {
	settings := config.DefaultConsumer()
	settings.GroupID, settings.OffsetReset, settings.AutoCommit = "billing", config.ResetEarliest, false
	consumer, err := client.NewConsumer(host, settings)
	if err != nil {
		return err
	}
	defer consumer.Close()
	if err := consumer.Subscribe("orders"); err != nil {
		return err
	}
	records, err := client.WithDeserializers(consumer, serde.String{}, serde.JSON[order]{}).Poll(30 * time.Second)
	if err != nil {
		return err
	}
	for _, r := range records {
		fmt.Println(r.Key, "had", r.Value.Count, r.Value.Item)
	}
	return consumer.CommitSync()
}

func Example() {
	world := sim.NewWorld(1)
	defer world.Close()
	network := netsim.New(world, netsim.Datacenter())
	cluster, err := node.NewCluster(world, network, node.Options{Brokers: 3, Controllers: 3, Config: config.DefaultBroker()})
	if err != nil {
		panic(err)
	}
	cluster.Start()

	process := world.NewMachine("app", "rack-1").Start("app")
	host := &client.Host{Process: process, Network: network, Bootstrap: cluster.Bootstrap()}
	process.Go(func() {
		process.Sleep(15 * time.Second) // until all brokers are up
		fmt.Println("errors:", placeOrder(host), billOrders(host))
	})
	world.RunFor(time.Minute)
	// Output:
	// table-4 had 2 tea
	// errors: <nil> <nil>
}
