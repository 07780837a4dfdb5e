-- A mix of requests for wrk: wrk --script load.lua URL [-- leaks]
local requests = {}
local leaks

function init(arguments)
  local json = { ["Content-Type"] = "application/json" }
  for i, word in ipairs({ "lamp", "oak", "kettle", "wool" }) do
    local cart = ('{"items":[{"productId":%d,"quantity":2},{"productId":%d,"quantity":1}]}'):format(i, 9 * i)
    table.insert(requests, wrk.format("GET", "/products?q=" .. word))
    table.insert(requests, wrk.format("GET", "/products/" .. 7 * i))
    table.insert(requests, wrk.format("POST", "/orders", json, cart))
  end
  table.insert(requests, wrk.format("GET", "/report"))
  leaks = arguments[1] == "leaks" and { wrk.format("POST", "/sessions"), wrk.format("GET", "/thumbnails/3") }
end

function request()
  local choice = leaks and math.random(25) == 1 and leaks or requests
  return choice[math.random(#choice)]
end
