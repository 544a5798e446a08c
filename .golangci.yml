version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
    staticcheck:
      # Error texts begin with names such as MySQL, and refusals are sentences.
      checks: [all, -ST1005]
    depguard:
      # Imports run one way: main, cmd, handlers, service, idempotency, with models and internal underneath.
      rules:
        handlers:
          files: ["${base-path}/handlers/**", "!$test"]
          deny:
            - { pkg: gorm.io, desc: SQL belongs in service }
            - { pkg: database/sql, desc: SQL belongs in service }
            - { pkg: github.com/orderonce/orderonce/internal/database, desc: SQL belongs in service }
            - { pkg: github.com/orderonce/orderonce/cmd, desc: cmd is above handlers }
        service:
          files: ["${base-path}/service/**", "!$test"]
          deny:
            - { pkg: github.com/gin-gonic, desc: HTTP belongs in handlers }
            - { pkg: github.com/orderonce/orderonce/handlers, desc: handlers is above service }
            - { pkg: github.com/orderonce/orderonce/cmd, desc: cmd is above service }
        idempotency:
          files: ["${base-path}/idempotency/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - gorm.io/gorm
            - github.com/gin-gonic/gin
            - github.com/orderonce/orderonce/idempotency
            - github.com/orderonce/orderonce/internal/bulk
            - github.com/orderonce/orderonce/internal/canonjson
            - github.com/orderonce/orderonce/internal/keyheader
            - github.com/orderonce/orderonce/internal/turn
            - github.com/orderonce/orderonce/internal/txn
        idempotency-core:
          files: ["${base-path}/idempotency/*.go", "!$test"]
          deny:
            - { pkg: github.com/gin-gonic, desc: gin belongs in ginidem }
        ground-floor:
          files: ["${base-path}/internal/**", "${base-path}/models/**", "${base-path}/client/**", "!$test"]
          deny:
            - { pkg: github.com/orderonce/orderonce/cmd, desc: it is above this package }
            - { pkg: github.com/orderonce/orderonce/handlers, desc: it is above this package }
            - { pkg: github.com/orderonce/orderonce/service, desc: it is above this package }
            - { pkg: github.com/orderonce/orderonce/idempotency, desc: it is above this package }
            - { pkg: github.com/orderonce/orderonce/migrations, desc: it is above this package }
        examples:
          files: ["${base-path}/examples/**", "!$test"]
          deny:
            - { pkg: github.com/orderonce/orderonce/internal, desc: examples use the public packages only }
            - { pkg: github.com/orderonce/orderonce/service, desc: examples use the public packages only }
            - { pkg: github.com/orderonce/orderonce/models, desc: examples use the public packages only }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
