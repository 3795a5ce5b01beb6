constexpr Model kFittedModel{};
