namespace Scenarios
{
    sealed class Idle : Scenario
    {
        public override void Run() { }
    }
}
