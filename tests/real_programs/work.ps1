# Pipelines, regular expressions, JSON, a class, and errors, over the files under $Root/src.
param($Root)

class Tally { [string] $Word; [int] $Count }

function Invoke-Work($Files) {
    Get-ChildItem "$Root/src" -Recurse -Filter *.cpp | Select-Object -First $Files | Get-Content |
        ForEach-Object { [regex]::Matches($_, '\w{4,}').Value } | Group-Object |
        ForEach-Object { [Tally]@{ Word = $_.Name; Count = $_.Count } } |
        Sort-Object Count | ConvertTo-Json | ConvertFrom-Json | Format-Table | Out-String | Out-Null
    1..$Files | ForEach-Object {
        try { [int]::Parse('x') } catch { }
        try { Get-Item "$Root/missing" -ErrorAction Stop } catch { }
    }
}

Invoke-Work 3
'ready'
while ([Console]::ReadLine()) {
    Invoke-Work 100
    'done'
}
