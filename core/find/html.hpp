#pragma once

#include <string>
#include <string_view>

namespace skua::find {

/// What a reader sees of some HTML: no tags, scripts or comments, and entities as their characters.
/// Gives `html` itself if it has no markup, and otherwise a view of `buffer`.
std::string_view strip_html(std::string_view html, std::string& buffer);
/// The same for text in which `<` is only a character.
std::string_view decode_entities(std::string_view text, std::string& buffer);

void append_escaped_html(std::string& out, std::string_view text);

}  // namespace skua::find
