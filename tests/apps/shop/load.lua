-- A mix of requests for wrk: wrk --script load.lua URL
local requests = {}

function init()
  local json = { ["Content-Type"] = "application/json" }
  for i, word in ipairs({ "lamp", "oak", "kettle", "wool" }) do
    local cart = ('{"items":[{"productId":%d,"quantity":2},{"productId":%d,"quantity":1}]}'):format(i, 9 * i)
    table.insert(requests, wrk.format("GET", "/products?q=" .. word))
    table.insert(requests, wrk.format("GET", "/products/" .. 7 * i))
    table.insert(requests, wrk.format("POST", "/orders", json, cart))
  end
  table.insert(requests, wrk.format("GET", "/report"))
end

function request()
  return requests[math.random(#requests)]
end
