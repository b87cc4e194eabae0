for round = 1, tonumber(arg[1]) do
	local words = {}
	for i = 1, 500 do words[i] = string.format("%x", i * round * 2654435761 % 65521) end
	table.sort(words)
	assert(#table.concat(words, " "):gsub("%a", string.upper) > 0)
end
