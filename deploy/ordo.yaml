# An example for: ordo serve --config ordo.yaml
# docs/config.md lists every key, and shows floors that continue from your own tables.

sequences:
  order: # 20200228000001, also through /getId/order and /getIdByToday/order
    pattern: "{yyyyMMdd}{seq:6}"
    zone: UTC
    widen: true
  order-line: # 1, 2, 3 in each order
    scope: [order]
  invoice:
    pattern: "INV-{yyyy}-{seq:5}"
    zone: UTC
    per_tenant: true

locks:
  fund:
    wait: 3s
    max_hold: 1m

# Make each secret with: openssl rand -hex 24
tokens:
  app:
    secret: ${ORDO_APP_TOKEN}
    role: use
  admin:
    secret: ${ORDO_ADMIN_TOKEN}
    role: administer
