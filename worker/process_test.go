package worker_test

const childRedis = "BATON_TEST_CHILD_REDIS"

func childMain() {}
