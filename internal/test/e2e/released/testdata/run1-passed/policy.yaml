required_jobs:
  race: {paths: ["**/*.go"]}
