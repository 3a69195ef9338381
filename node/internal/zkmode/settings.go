package zkmode

import (
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/zookeeper"
)

// Settings, ACLs and users do not come from the controller. Each broker watches their nodes.

func (l *Link) configScopes() [2]int32 { return [...]int32{metadata.AllBrokers, l.options.BrokerID} }

func (l *Link) readBrokerConfigs() {
	for _, id := range l.configScopes() {
		l.zk.Get(brokerConfigPath(id), func(node zookeeper.Znode) {
			change(l.image, &metadata.SetBrokerConfigs{Broker: id, Configs: configsOf(node)})
		})
	}
}

func (l *Link) followSettings() {
	for _, id := range l.configScopes() {
		l.zk.Follow(brokerConfigPath(id), func(node zookeeper.Znode) {
			l.broker.MetadataChanged(change(l.image, &metadata.SetBrokerConfigs{Broker: id, Configs: configsOf(node)}))
		})
	}
	l.zk.Follow(accessPath, func(node zookeeper.Znode) { loadAccess(l.image, node) })
	for _, topic := range l.image.Topics() {
		l.readTopicConfigs(topic.Name)
	}
}

// learnTopics reads the settings of topics that are new to this broker, and then calls done.
func (l *Link) learnTopics(names []string, done func()) {
	if len(names) == 0 {
		done()
		return
	}
	l.zk.Sync() // this broker's server may be behind the controller's
	for _, name := range names {
		l.readTopicConfigs(name)
	}
	l.zk.Then(done)
}

// readTopicConfigs also follows them from now on, through any later topic of that name.
func (l *Link) readTopicConfigs(name string) {
	read := l.zk.Get
	if _, followed := l.configs[name]; !followed {
		l.configs[name], read = nil, l.zk.Follow
	}
	read(topicConfigPath(name), func(node zookeeper.Znode) {
		l.configs[name] = configsOf(node)
		if topic := l.image.Topic(name); topic != nil && node.Exists {
			l.broker.MetadataChanged(change(l.image, &metadata.SetTopic{Name: name, ID: topic.ID, Configs: l.configs[name]}))
		}
	})
}
