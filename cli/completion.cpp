#include "cli/completion.hpp"

namespace skua::cli {
namespace {

constexpr std::string_view kBashScript = R"(_skua() {
  mapfile -t COMPREPLY < <(command skua --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _skua skua
)";

constexpr std::string_view kZshScript = R"sh(#compdef skua
_skua() {
  local -a offers=(${(f)"$(command skua --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if ((${#offers})); then compadd -a offers; else _files; fi
}
if [[ $funcstack[1] == _skua ]]; then _skua "$@"; else compdef _skua skua; fi
)sh";

constexpr std::string_view kFishScript = R"(function __skua_offers
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    command skua --complete $words[2..] "$typed" 2>/dev/null
end
complete -c skua -f -n 'count (__skua_offers) >/dev/null' -a '(__skua_offers)'
)";

}  // namespace

std::string_view completion_script(std::string_view shell) {
  return shell == "bash" ? kBashScript : shell == "zsh" ? kZshScript : kFishScript;
}

}  // namespace skua::cli
