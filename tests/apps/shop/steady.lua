-- Customers who take their time, at every endpoint that has no fault without a switch: wrk --script steady.lua URL
local requests = {}

function init()
  local cart = '{"items":[{"productId":3,"quantity":2},{"productId":27,"quantity":1}]}'
  requests = { wrk.format("POST", "/orders", { ["Content-Type"] = "application/json" }, cart) }
  for _, path in ipairs({ "/products?q=lamp", "/products/7", "/shop/quote", "/shop/coupons/SUMMERSALE20",
                          "/shop/previews/3", "/shop/recommendations", "/shop/export" }) do
    table.insert(requests, wrk.format("GET", path))
  end
  for _, path in ipairs({ "/shop/reservations/5", "/shop/transfers/0", "/shop/transfers/1", "/shop/visits", "/shop/refresh" }) do
    table.insert(requests, wrk.format("POST", path))
  end
end

function delay()
  return math.random(100, 300)
end

function request()
  return requests[math.random(#requests)]
end
